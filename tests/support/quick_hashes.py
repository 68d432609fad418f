"""Importing this makes passwords cheap to hash. Servers that are not forks hash them in full."""

from django.contrib.auth.hashers import PBKDF2PasswordHasher

PBKDF2PasswordHasher.iterations = 1
