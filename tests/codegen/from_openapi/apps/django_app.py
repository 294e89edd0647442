"""An in-house API as Django REST Framework's tutorial would have it. Run it as `python django_app.py PORT TOKEN`."""

# ruff: noqa: E402

import secrets
import sys

import django
from django.conf import settings

settings.configure(
    SECRET_KEY="only for tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    USE_TZ=True,
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    MIDDLEWARE=["django.middleware.common.CommonMiddleware"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": "db.sqlite3",
            "OPTIONS": {"timeout": 60, "transaction_mode": "IMMEDIATE"},
        }
    },
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "rest_framework",
        "rest_framework.authtoken",
        "drf_spectacular",
        "__main__",
    ],
    REST_FRAMEWORK={
        "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
        "DEFAULT_AUTHENTICATION_CLASSES": [
            "rest_framework.authentication.TokenAuthentication",
            "rest_framework.authentication.SessionAuthentication",
        ],
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
        "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
        "PAGE_SIZE": 2,
    },
)
django.setup()

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, models
from django.shortcuts import get_object_or_404
from django.urls import include, path
from django.utils.text import slugify
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework import generics, routers, serializers, viewsets
from rest_framework.authtoken.models import Token
from rest_framework.decorators import action
from rest_framework.response import Response


class Team(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    members = models.ManyToManyField(User)


class Tag(models.Model):
    name = models.CharField(max_length=50, unique=True)


class Article(models.Model):
    title = models.CharField(max_length=100)
    slug = models.SlugField(unique=True, editable=False)
    body = models.TextField(blank=True)
    tags = models.ManyToManyField(Tag, blank=True)

    def save(self, *args, **kwargs):
        self.slug = slugify(self.title)
        super().save(*args, **kwargs)


class Project(models.Model):
    team = models.ForeignKey(Team, on_delete=models.CASCADE)
    name = models.CharField(max_length=100)
    visibility = models.CharField(
        max_length=10, choices=[("public", "Public"), ("private", "Private")], default="private"
    )
    budget = models.DecimalField(max_digits=8, decimal_places=2, null=True, blank=True)
    is_deleted = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)


class Membership(models.Model):
    project = models.ForeignKey(Project, on_delete=models.CASCADE)
    user = models.ForeignKey(User, on_delete=models.CASCADE)
    role = models.CharField(max_length=10, choices=[("viewer", "Viewer"), ("editor", "Editor")], default="viewer")

    class Meta:
        unique_together = [("project", "user")]


class Office(models.Model):
    city = models.CharField(max_length=50)


class ApiKey(models.Model):
    name = models.CharField(max_length=50)
    key = models.CharField(max_length=64, default=secrets.token_hex, editable=False)


class SiteSettings(models.Model):
    site_name = models.CharField(max_length=100, default="Intranet")
    maintenance = models.BooleanField(default=False)


class UserSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "username", "email", "password", "is_active"]
        extra_kwargs = {"password": {"write_only": True}}

    def create(self, validated_data):
        return User.objects.create_user(**validated_data)

    def update(self, instance, validated_data):
        if "password" in validated_data:
            instance.set_password(validated_data.pop("password"))
        return super().update(instance, validated_data)


class TeamSerializer(serializers.ModelSerializer):
    class Meta:
        model = Team
        fields = ["id", "slug", "name", "description"]


class TagSerializer(serializers.ModelSerializer):
    class Meta:
        model = Tag
        fields = "__all__"


class ArticleSerializer(serializers.ModelSerializer):
    class Meta:
        model = Article
        fields = "__all__"


class ProjectSerializer(serializers.ModelSerializer):
    class Meta:
        model = Project
        fields = "__all__"


class MembershipSerializer(serializers.ModelSerializer):
    class Meta:
        model = Membership
        fields = "__all__"


class OfficeSerializer(serializers.HyperlinkedModelSerializer):
    class Meta:
        model = Office
        fields = ["url", "city"]


class ApiKeySerializer(serializers.ModelSerializer):
    class Meta:
        model = ApiKey
        fields = "__all__"


class SiteSettingsSerializer(serializers.ModelSerializer):
    class Meta:
        model = SiteSettings
        fields = ["site_name", "maintenance"]


class UserViewSet(viewsets.ModelViewSet):
    queryset = User.objects.order_by("id")
    serializer_class = UserSerializer


class TeamViewSet(viewsets.ModelViewSet):
    queryset = Team.objects.order_by("id")
    serializer_class = TeamSerializer
    lookup_field = "slug"

    @extend_schema(responses=UserSerializer(many=True))
    @action(detail=True)
    def members(self, request, slug):
        page = self.paginate_queryset(self.get_object().members.order_by("id"))
        return self.get_paginated_response(UserSerializer(page, many=True).data)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["put", "delete"], url_path="members/(?P<username>[^/.]+)")
    def member(self, request, slug, username):
        members, user = self.get_object().members, get_object_or_404(User, username=username)
        if request.method == "PUT":
            members.add(user)
        else:
            members.remove(user)
        return Response(status=204)


class TagViewSet(viewsets.ModelViewSet):
    queryset = Tag.objects.order_by("id")
    serializer_class = TagSerializer


class ArticleViewSet(viewsets.ModelViewSet):
    queryset = Article.objects.order_by("id")
    serializer_class = ArticleSerializer
    lookup_field = "slug"


class ProjectViewSet(viewsets.ModelViewSet):
    queryset = Project.objects.order_by("id")
    serializer_class = ProjectSerializer

    def perform_destroy(self, instance):
        instance.is_deleted = True
        instance.save()


class MembershipViewSet(viewsets.ModelViewSet):
    queryset = Membership.objects.order_by("id")
    serializer_class = MembershipSerializer


class OfficeViewSet(viewsets.ModelViewSet):
    queryset = Office.objects.order_by("id")
    serializer_class = OfficeSerializer


class ApiKeyViewSet(viewsets.ModelViewSet):
    queryset = ApiKey.objects.order_by("id")
    serializer_class = ApiKeySerializer


class SiteSettingsView(generics.RetrieveUpdateAPIView):
    serializer_class = SiteSettingsSerializer

    def get_object(self):
        return SiteSettings.objects.get_or_create(pk=1)[0]


router = routers.DefaultRouter()
router.register("users", UserViewSet)
router.register("teams", TeamViewSet)
router.register("tags", TagViewSet)
router.register("articles", ArticleViewSet)
router.register("projects", ProjectViewSet)
router.register("memberships", MembershipViewSet)
router.register("offices", OfficeViewSet)
router.register("api-keys", ApiKeyViewSet)
urlpatterns = [
    path("api/", include(router.urls)),
    path("api/settings/", SiteSettingsView.as_view()),
    path("api/schema/", SpectacularJSONAPIView.as_view()),
]

if __name__ == "__main__":
    port, token = sys.argv[1:]
    call_command("migrate", verbosity=0)
    with connection.schema_editor() as editor:
        for model in apps.get_app_config("__main__").get_models():
            editor.create_model(model)
    Token.objects.create(user=User.objects.create_user("root"), key=token)
    call_command("runserver", f"127.0.0.1:{port}", "--noreload")
