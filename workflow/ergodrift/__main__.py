from ergodrift.cli.main import main

main()
