"""The doctor: its checks, and the snapshot of a home's memory that can be handed to someone else."""
