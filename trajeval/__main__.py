from trajeval.cli import main

main()
