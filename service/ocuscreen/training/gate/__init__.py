"""The gate bundle: what a picture is, and what spoils it."""
