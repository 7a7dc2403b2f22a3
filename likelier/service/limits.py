"""How much one request may ask of the server. The library's own limits, such as on parameters and notes, apply too."""

MAX_BODY = 8_000_000  # bytes
MAX_UPLOAD = 50_000_000  # bytes, packed or unpacked
MAX_SIGN_IN = 10_000  # bytes: all that is read from somebody who has shown no token
MAX_NESTING = 64
MAX_BATCH = 1000
MAX_PAGE = 1000
MAX_KEY = 200  # characters of an Idempotency-Key
MAX_DRAWS = 20_000
MAX_CHAINS = 16
MAX_HORIZON = 10_000
MAX_WAITING_JOBS = 20
