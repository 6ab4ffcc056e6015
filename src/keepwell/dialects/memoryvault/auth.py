"""The /auth routes."""

from fastapi import APIRouter

router = APIRouter()
