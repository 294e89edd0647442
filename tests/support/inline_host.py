"""Serves a Python program to `pulumi --client`, as the Automation API does for an inline program."""

import runpy
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from pulumi.automation._server import LanguageServer
from pulumi.runtime.proto import language_pb2_grpc


def program():
    runpy.run_path(sys.argv[1])


server = grpc.server(ThreadPoolExecutor(4))
language_pb2_grpc.add_LanguageRuntimeServicer_to_server(LanguageServer(program), server)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
sys.stdin.read()
