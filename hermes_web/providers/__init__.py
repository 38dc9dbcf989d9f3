"""Using a home's memory provider through the adapters in `memory.providers`: set-up, reads and writes."""
