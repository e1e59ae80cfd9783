from tensorcert import main

main()
