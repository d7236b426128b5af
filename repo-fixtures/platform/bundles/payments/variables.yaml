go_version: "1.25"
postgres_version: 17
