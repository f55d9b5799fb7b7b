"""Charts with their controls. Python draws each frame, and no module here imports Streamlit."""
