"""Where things came from: links to messages, the reconstructed past, and the plugin."""
