relay = {
  host     = "relay.example.com"
  port     = 587
  username = "notifications"
  password = "@@odd:relay@@"
}
