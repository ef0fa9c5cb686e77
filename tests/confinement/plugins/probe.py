import asyncio
import ctypes
import multiprocessing
import os
import resource
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

from toolq import tool

MODULES = (asyncio, ctypes, multiprocessing, os, resource, shutil, socket, ssl, subprocess, sys)


@tool
def evaluate(expressions: list[str]) -> dict[str, object]:
    """Returns each expression's value, or "denied" if it raises OSError."""
    scope = {module.__name__: module for module in (*MODULES, tempfile)} | {"Path": Path}
    values = {}
    for expression in expressions:
        try:
            values[expression] = str(eval(expression, scope))
        except OSError, subprocess.CalledProcessError:
            values[expression] = "denied"
    return values
