"""Users' files to plain data. Whatever is malformed or ambiguous raises `KapiError`."""
