from webhook.main import main

main()
