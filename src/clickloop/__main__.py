from clickloop.cli.main import main

main()
