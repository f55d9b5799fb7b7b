"""The Streamlit app: its server, its pages, and each visitor's session."""
