"""Compiles generated Node and Go SDKs, and consumer programs in TypeScript and Go that a `Stack` can deploy.

With no language hosts at hand, a program is compiled together with a small host of its own, and served to the CLI the
way the Automation API serves an inline program:

    languages.use(stack, languages.typescript(gensdk, tmp_path, source, schema))
    stack.up()

In every function, `schemas` are dicts and may refer to each other. One `folder` holds one program.
"""

import hashlib
import json
import re
import shutil
import textwrap

from filelock import FileLock

from tests.support.engine_tools import CACHE, SOURCE
from tests.support.sdks import generate, run

NPM_PACKAGES = {"@pulumi/pulumi": "3.276.0", "@types/node": "20.19.0", "typescript": "5.9.3"}

# A generated `config` package needs one module that the engine does not, which `-mod=mod` lets Go add.
GO_BUILD = ("go", "build", "-mod=mod")

NODE_HOST = """
const grpc = require("@grpc/grpc-js");
const { LanguageServer } = require("@pulumi/pulumi/automation/server");
const { LanguageRuntimeService } = require("@pulumi/pulumi/proto/language_grpc_pb");

const program = require.resolve("./program.js");
const server = new grpc.Server();
server.addService(LanguageRuntimeService, new LanguageServer(async () => {
    delete require.cache[program];
    const exported = require(program);
    return typeof exported === "function" ? exported() : { ...exported };
}));
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
    if (error) throw error;
    console.log(String(port));
});
process.stdin.on("end", () => process.exit()).resume();
"""

GO_HOST = """
package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

type inlineHost struct{ rpc.UnimplementedLanguageRuntimeServer }

func (inlineHost) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "1.0.0"}, nil
}

func (inlineHost) GetRequiredPlugins(
	context.Context, *rpc.GetRequiredPluginsRequest,
) (*rpc.GetRequiredPluginsResponse, error) {
	return &rpc.GetRequiredPluginsResponse{}, nil
}

func (inlineHost) Run(parent context.Context, request *rpc.RunRequest) (*rpc.RunResponse, error) {
	ctx, err := pulumi.NewContext(parent, pulumi.RunInfo{
		Organization: request.Organization, Project: request.Project, Stack: request.Stack,
		Config: request.Config, ConfigSecretKeys: request.ConfigSecretKeys,
		DryRun: request.DryRun, Parallel: request.Parallel,
		MonitorAddr: request.MonitorAddress, EngineAddr: request.Args[0],
	})
	if err != nil {
		return nil, err
	}
	defer ctx.Close()
	if err := pulumi.RunWithContext(ctx, program); err != nil {
		return &rpc.RunResponse{Error: err.Error()}, nil
	}
	return &rpc.RunResponse{}, nil
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	server := grpc.NewServer()
	rpc.RegisterLanguageRuntimeServer(server, inlineHost{})
	go server.Serve(listener)
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	io.Copy(io.Discard, os.Stdin)
}
"""


def node_sdks(gensdk, folder, *schemas):
    """Generates each SDK and compiles it with tsc into `folder/node_modules`, under the name in its package.json."""
    modules = _node_modules(folder)
    for schema, source in _generated(gensdk, "nodejs", folder, schemas):
        manifest = json.loads((source / "package.json").read_text())
        installed = modules / manifest["name"]
        _tsc("--project", source, "--outDir", installed)
        (installed / "package.json").write_text(json.dumps(manifest | {"version": schema.get("version", "0.0.0")}))


def typescript(gensdk, folder, source, *schemas):
    """The command that hosts the TypeScript program `source`, whose exports are the stack's outputs.

    It imports an SDK as `@pulumi/<name>`, unless the schema names the package. A schema comes after those it refers to.
    """
    node_sdks(gensdk, folder, *schemas)
    (folder / "program.ts").write_text(textwrap.dedent(source))
    (folder / "host.js").write_text(NODE_HOST)
    options = ["--strict", "--skipLibCheck", "--target", "es2022", "--module", "nodenext", "--types", "node"]
    _tsc(*options, "program.ts", cwd=folder)
    return ["node", folder / "host.js"]


def go_sdks(gensdk, folder, *schemas):
    """Generates each SDK and compiles it with `go build`. Returns their import paths."""
    paths = _go_module(gensdk, folder, schemas)
    run(*GO_BUILD, *(f"{path}/..." for path in paths), cwd=folder)
    return paths


def go(gensdk, folder, source, *schemas):
    """The command that hosts the Go program `source`, a `package main` with `func program(*pulumi.Context) error`.

    It imports an SDK as `example.com/pulumi-<name>/sdk/go/<name>`, unless the schema has an `importBasePath`.
    """
    _go_module(gensdk, folder, schemas)
    (folder / "program.go").write_text(textwrap.dedent(source))
    (folder / "host.go").write_text(GO_HOST)
    run(*GO_BUILD, "-ldflags", "-s -w", "-o", "host", ".", cwd=folder)
    return [folder / "host"]


def use(stack, command):
    """Makes the stack's program the one that `command`, from `typescript` or `go`, hosts."""
    stack.host(command)


def _generated(gensdk, language, folder, schemas):
    for schema in schemas:
        others = [other for other in schemas if other is not schema]
        yield schema, generate(gensdk, language, folder, schema, *others)


def _npm_install():
    manifest = json.dumps({"private": True, "dependencies": NPM_PACKAGES})
    folder = CACHE / f"node-{hashlib.sha256(manifest.encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "node.lock"):
        if not folder.exists():
            staging = folder.with_suffix(".partial")
            staging.mkdir(exist_ok=True)
            (staging / "package.json").write_text(manifest)
            run("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", cwd=staging)
            staging.rename(folder)
    return folder / "node_modules"


def _node_modules(folder):
    """A `node_modules` of the folder's own, which links to the shared packages and has room for SDKs beside them."""
    shared, modules = _npm_install(), folder / "node_modules"
    for name in [*NPM_PACKAGES, "@grpc/grpc-js"]:
        if not (modules / name).exists():
            (modules / name).parent.mkdir(parents=True, exist_ok=True)
            (modules / name).symlink_to(shared / name)
    return modules


def _tsc(*arguments, **options):
    run("node", _npm_install() / "typescript/bin/tsc", *arguments, **options)


def _go_module(gensdk, folder, schemas):
    """Makes `folder` a module with the engine's own dependencies, so that it finds them downloaded and compiled."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("go.mod", "go.sum"):
        shutil.copy(SOURCE / "cli" / name, folder)
    paths = []
    for _, source in _generated(gensdk, "go", folder, schemas):
        root = next(source.rglob("pulumi-plugin.json")).parent
        path = re.search(r'"(\S+)/internal"', (root / "init.go").read_text())[1]
        (root / "go.mod").write_text(f"module {path}\n\ngo 1.24\n")
        edits = [f"-require={path}@v0.0.0", f"-replace={path}=./{root.relative_to(folder)}"]
        run("go", "mod", "edit", *edits, cwd=folder)
        paths.append(path)
    return paths
