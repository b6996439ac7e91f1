from majorrl.cli.app import main

main()
