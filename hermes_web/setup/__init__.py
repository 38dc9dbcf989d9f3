"""Setting Hermes up: its settings, its profiles, our plugin, and the recorder's start at login."""
