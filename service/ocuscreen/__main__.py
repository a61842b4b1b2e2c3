from ocuscreen.cli import main

main()
