"""What waits for the user's decision. `queue.SOURCES` lists where the items come from."""
