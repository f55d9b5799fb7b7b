"""The pages. Each one arranges what the library computes and the figures draw."""
