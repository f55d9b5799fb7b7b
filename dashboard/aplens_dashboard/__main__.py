from aplens_dashboard.cli.arguments import main

main()
