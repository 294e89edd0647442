"""The config and the custom resource that the `kit` package's components are built from."""

from typing import Annotated

from purvey import Env, Model, Resource, Router, Secret, method

router = Router()


class Label(Model):
    text: str


@router.config
class Config(Model):
    zone: str = "default-zone"
    token: Annotated[Secret[str] | None, Env("KIT_TOKEN")] = None

    @method
    def stamp(self, text: str) -> Label:
        return Label(text=f"{text}@{self.zone}")


class Printer:
    def __init__(self, zone):
        self.zone = zone


@router.client
def printer(config: Config) -> Printer:
    return Printer(config.zone)


class Margin(Model):
    left_width: int


class NoteArgs(Model):
    text: str
    name: str | None = None
    page_margin: Margin | None = None


class NoteState(NoteArgs):
    zone: str
    word_count: int


@router.resource
class Note(Resource[NoteArgs, NoteState]):
    config: Config

    def create(self, args: NoteArgs) -> tuple[str, NoteState]:
        state = NoteState(**dict(args), zone=self.config.zone, word_count=len(args.text.split()))
        return f"id-{self.context.name}", state

    def update(self, id: str, args: NoteArgs, state: NoteState) -> NoteState:
        return self.create(args)[1]

    @method
    def quote(self, id: str, state: NoteState, printer: Printer, mark: str = "'") -> Label:
        return Label(text=f"{id} {mark}{state.text}{mark} {self.config.zone} {printer.zone}")

    @method
    async def count(self, state: NoteState, times: int) -> int:
        return state.word_count * times
