"""The memory provider: its memories, its answers, and choosing one."""
