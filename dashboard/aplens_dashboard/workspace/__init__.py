"""What one browser has loaded: its files, their options, and its repairs. It imports no Streamlit."""
