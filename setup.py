"""What pyproject.toml cannot say: the requirements, and that options/ ships inside the package."""

from pathlib import Path

from setuptools import find_packages, setup

LINES = Path(__file__).with_name("requirements.txt").read_text(encoding="utf-8").splitlines()

setup(
    packages=[*find_packages(include=["lowaux_basicsr*"]), "lowaux_basicsr.options"],
    package_dir={"lowaux_basicsr.options": "options"},
    package_data={"": ["*.yml", "*/*.yml", "*.csv", "*.safetensors", "*.jinja", "py.typed"]},
    install_requires=[
        *(line for line in LINES if not line.startswith("#")),
        "basicsr==1.4.2; python_version < '3.13'",  # its build fails on 3.13
    ],
)
