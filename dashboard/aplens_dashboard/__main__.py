from aplens_dashboard.cli import main

main()
