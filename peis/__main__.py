from peis.cli import main

main()
