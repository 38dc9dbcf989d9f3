"""An invented home with weeks of history, for trying hermes-web without Hermes."""
