from isaes.cli.main import main

main()
