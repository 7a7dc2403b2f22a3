"""The pages. Each is drawn on the server and works as plain forms and links; one small script keeps it live."""
