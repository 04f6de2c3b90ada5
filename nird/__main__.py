from nird.cli import main

main()
