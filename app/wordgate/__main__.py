from wordgate.cli import main

main()
