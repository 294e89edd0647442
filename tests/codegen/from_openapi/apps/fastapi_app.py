"""An in-house API as FastAPI's tutorial would have it. Run it as `python fastapi_app.py PORT TOKEN`."""

import secrets
import sys
from datetime import UTC, datetime
from itertools import count
from typing import Annotated, Literal
from uuid import UUID, uuid4

import uvicorn
from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel


def authenticate(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]):
    if given.credentials != sys.argv[2]:
        raise HTTPException(401, "Invalid token")


app = FastAPI(title="Tracker", dependencies=[Depends(authenticate)])
numbers = count(1)


def get_or_404(table, key):
    if key not in table:
        raise HTTPException(404, "Not found")
    return table[key]


@app.get("/health")
def health():
    return {"status": "ok"}


class UserCreate(BaseModel):
    username: str
    full_name: str | None = None
    password: str


class UserUpdate(BaseModel):
    full_name: str | None = None
    password: str | None = None


class User(BaseModel):
    id: int
    username: str
    full_name: str | None = None


users: dict[int, User] = {}


@app.post("/users/", status_code=201)
def create_user(body: UserCreate) -> User:
    user = User(id=next(numbers), **body.model_dump())
    users[user.id] = user
    return user


@app.get("/users/")
def list_users(skip: int = 0, limit: int = 100) -> list[User]:
    return list(users.values())[skip : skip + limit]


@app.get("/users/{user_id}")
def read_user(user_id: int) -> User:
    return get_or_404(users, user_id)


@app.patch("/users/{user_id}")
def update_user(user_id: int, body: UserUpdate) -> User:
    users[user_id] = User(**get_or_404(users, user_id).model_dump() | body.model_dump(exclude_unset=True))
    return users[user_id]


@app.delete("/users/{user_id}", status_code=204)
def delete_user(user_id: int):
    get_or_404(users, user_id)
    del users[user_id]


class ProjectUpdate(BaseModel):
    name: str
    description: str | None = None
    labels: set[str] = set()


class ProjectCreate(ProjectUpdate):
    slug: str


class Project(ProjectCreate):
    id: int
    created_at: datetime


projects: dict[str, Project] = {}
members: dict[str, set[int]] = {}


@app.post("/projects/", status_code=201)
def create_project(body: ProjectCreate) -> Project:
    if body.slug in projects:
        raise HTTPException(409, "The slug is taken")
    projects[body.slug] = Project(id=next(numbers), created_at=datetime.now(UTC), **body.model_dump())
    members[body.slug] = set()
    return projects[body.slug]


@app.get("/projects/")
def list_projects() -> list[Project]:
    return list(projects.values())


@app.get("/projects/{slug}")
def read_project(slug: str) -> Project:
    return get_or_404(projects, slug)


@app.put("/projects/{slug}")
def update_project(slug: str, body: ProjectUpdate) -> Project:
    projects[slug] = get_or_404(projects, slug).model_copy(update=body.model_dump())
    return projects[slug]


@app.delete("/projects/{slug}")
def delete_project(slug: str):
    get_or_404(projects, slug)
    del projects[slug], members[slug]
    return {"ok": True}


@app.get("/projects/{slug}/members")
def list_members(slug: str) -> list[User]:
    return [users[it] for it in get_or_404(members, slug) if it in users]


@app.put("/projects/{slug}/members/{user_id}", status_code=204)
def add_member(slug: str, user_id: int):
    get_or_404(members, slug).add(get_or_404(users, user_id).id)


@app.delete("/projects/{slug}/members/{user_id}", status_code=204)
def remove_member(slug: str, user_id: int):
    get_or_404(members, slug).discard(user_id)


class TaskCreate(BaseModel):
    title: str
    priority: Literal["low", "high"] = "low"
    done: bool = False


class TaskUpdate(BaseModel):
    title: str | None = None
    priority: Literal["low", "high"] | None = None
    done: bool | None = None


class Task(TaskCreate):
    id: int
    project_id: int


tasks: dict[tuple[str, int], Task] = {}


@app.post("/projects/{slug}/tasks")
def create_task(slug: str, body: TaskCreate) -> Task:
    task = Task(id=next(numbers), project_id=get_or_404(projects, slug).id, **body.model_dump())
    tasks[slug, task.id] = task
    return task


@app.get("/projects/{slug}/tasks/{task_id}")
def read_task(slug: str, task_id: int) -> Task:
    return get_or_404(tasks, (slug, task_id))


@app.patch("/projects/{slug}/tasks/{task_id}")
def update_task(slug: str, task_id: int, body: TaskUpdate) -> Task:
    tasks[slug, task_id] = get_or_404(tasks, (slug, task_id)).model_copy(update=body.model_dump(exclude_unset=True))
    return tasks[slug, task_id]


@app.delete("/projects/{slug}/tasks/{task_id}", status_code=204)
def delete_task(slug: str, task_id: int):
    get_or_404(tasks, (slug, task_id))
    del tasks[slug, task_id]


class Address(BaseModel):
    city: str
    country: str = "NO"


class CustomerCreate(BaseModel):
    name: str
    address: Address | None = None


class Customer(CustomerCreate):
    id: UUID
    deleted_at: datetime | None = None


customers: dict[UUID, Customer] = {}


@app.post("/customers/", status_code=201)
def create_customer(body: CustomerCreate) -> Customer:
    customer = Customer(id=uuid4(), **body.model_dump())
    customers[customer.id] = customer
    return customer


@app.get("/customers/{customer_id}")
def read_customer(customer_id: UUID) -> Customer:
    return get_or_404(customers, customer_id)


@app.put("/customers/{customer_id}")
def update_customer(customer_id: UUID, body: CustomerCreate) -> Customer:
    customers[customer_id] = get_or_404(customers, customer_id).model_copy(update=dict(body))
    return customers[customer_id]


@app.delete("/customers/{customer_id}", status_code=204)
def delete_customer(customer_id: UUID):
    get_or_404(customers, customer_id).deleted_at = datetime.now(UTC)


class WebhookCreate(BaseModel):
    url: str
    secret: str | None = None


class Webhook(BaseModel):
    id: int
    url: str


class WebhookCreated(Webhook):
    secret: str


webhooks: dict[int, Webhook] = {}


@app.post("/webhooks/", status_code=201)
def create_webhook(body: WebhookCreate) -> WebhookCreated:
    webhook = Webhook(id=next(numbers), url=body.url)
    webhooks[webhook.id] = webhook
    return WebhookCreated(**webhook.model_dump(), secret=body.secret or secrets.token_hex())


@app.get("/webhooks/")
def list_webhooks() -> list[Webhook]:
    return list(webhooks.values())


@app.delete("/webhooks/{webhook_id}", status_code=204)
def delete_webhook(webhook_id: int):
    get_or_404(webhooks, webhook_id)
    del webhooks[webhook_id]


class Settings(BaseModel):
    timezone: str = "UTC"
    signups_open: bool = True


stored = {"settings": Settings()}


@app.get("/settings")
def read_settings() -> Settings:
    return stored["settings"]


@app.put("/settings")
def update_settings(body: Settings) -> Settings:
    stored["settings"] = body
    return body


if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
