from symbed.cli.app import main

main()
