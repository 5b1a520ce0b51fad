"""What an attack does in each episode, and its file."""
