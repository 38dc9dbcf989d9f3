"""Finding secrets, forgetting a text, erasing what we keep, and recovering a wiped home."""
