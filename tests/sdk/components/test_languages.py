"""The same calls from TypeScript and Go, through their generated SDKs."""

import pytest

from tests.support import languages
from tests.support.stack import is_secret

pytestmark = pytest.mark.engine

TYPESCRIPT = """
    import * as kit from "@pulumi/kit";
    import * as other from "@pulumi/other";
    import * as pulumi from "@pulumi/pulumi";

    export = async () => {
        const north = new kit.Provider("north", { zone: "north" });
        const east = new other.Provider("east", { region: "east" });
        const source = new kit.Note("source", { text: "two words" }, { provider: north });
        const book = new kit.Book("book", { text: "Title" }, { providers: [north, east] });
        const entry = book.add({ slug: "one", body: source.id });
        book.touch({ slug: "touched" });
        const provider = await book.connect({ region: "west" });
        return {
            object: [entry.text, entry.zone],
            secret: book.shout({ text: pulumi.secret("quiet") }).result,
            plain: (await book.double({ number: 21 })) + 1,
            resource: (await book.bookmark({ slug: "mark" })).text,
            provider: new other.Thing("western", { value: "v" }, { provider }).region,
            get: book.lookUp().result,
            custom: source.quote({}).text,
            stamp: north.stamp({ text: "a" }).text,
        };
    };
"""

GO = """
    package main

    import (
        "example.com/pulumi-kit/sdk/go/kit"
        "example.com/pulumi-other/sdk/go/other"
        "github.com/pulumi/pulumi/sdk/v3/go/pulumi"
    )

    func must[T any](value T, err error) T {
        if err != nil {
            panic(err)
        }
        return value
    }

    func program(ctx *pulumi.Context) error {
        type text = pulumi.String
        north := must(kit.NewProvider(ctx, "north", &kit.ProviderArgs{Zone: text("north")}))
        east := must(other.NewProvider(ctx, "east", &other.ProviderArgs{Region: text("east")}))
        source := must(kit.NewNote(ctx, "source", &kit.NoteArgs{Text: text("two words")}, pulumi.Provider(north)))
        book := must(kit.NewBook(ctx, "book", &kit.BookArgs{Text: text("Title")}, pulumi.Providers(north, east)))

        entry := must(book.Add(ctx, &kit.BookAddArgs{Slug: "one", Body: source.ID().ToStringOutput()}))
        ctx.Export("object", pulumi.StringArray{entry.Text(), entry.Zone()})
        quiet := pulumi.ToSecret(text("quiet")).(pulumi.StringOutput)
        ctx.Export("secret", must(book.Shout(ctx, &kit.BookShoutArgs{Text: quiet})).Result())
        ctx.Export("plain", pulumi.Int(must(book.Double(ctx, &kit.BookDoubleArgs{Number: 21}))+1))
        ctx.Export("resource", must(book.Bookmark(ctx, &kit.BookBookmarkArgs{Slug: "mark"})).Text)
        west := must(book.Connect(ctx, &kit.BookConnectArgs{Region: "west"}))
        western := must(other.NewThing(ctx, "western", &other.ThingArgs{Value: text("v")}, pulumi.Provider(west)))
        ctx.Export("provider", western.Region)
        ctx.Export("get", must(book.LookUp(ctx)).Result())
        ctx.Export("custom", must(source.Quote(ctx, &kit.NoteQuoteArgs{})).Text())
        ctx.Export("stamp", must(north.Stamp(ctx, &kit.ProviderStampArgs{Text: text("a")})).Text())
        return book.Touch(ctx, &kit.BookTouchArgs{Slug: "touched"})
    }
"""


@pytest.mark.parametrize(
    ("build", "source"), [(languages.typescript, TYPESCRIPT), (languages.go, GO)], ids=["ts", "go"]
)
def test_every_kind_of_method(kit_stack, packages, gensdk, tmp_path, build, source):
    stack = kit_stack()
    languages.use(stack, build(gensdk, tmp_path, source, packages.other, packages.kit))
    assert stack.preview().changes == stack.up().changes
    assert stack.outputs() == {
        "object": ["Title: id-source!", "north"],
        "secret": "QUIET",
        "plain": 43,
        "resource": "bookmark",
        "provider": "west",
        "get": "east",
        "custom": "id-source 'two words' north north",
        "stamp": "a@north",
    }
    stored = stack.stored()
    assert is_secret(stored["test-dev"]["outputs"]["secret"])
    assert stored["book-touched"]["parent"] == stored["book"]["urn"]
    assert stored["book-touched"]["outputs"]["region"] == "east"
