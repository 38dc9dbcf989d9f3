from hermes_web.progress import Progress

__all__ = ["Progress"]
