go_version: "1.25"
