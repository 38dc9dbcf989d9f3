"""The external stores that Hermes can keep memory in: one adapter each, behind `base.Provider`."""
