"""Puts toolq under load, harms its parts, and checks its promises afterwards."""
