from likelier.cli import main

main()
