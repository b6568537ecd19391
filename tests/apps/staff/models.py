from django.db import models

TEAMS = [(1, "Finance"), (2, "Legal"), (3, "Support")]


class Employee(models.Model):
    name = models.CharField("Full name", max_length=80)
    email = models.EmailField("Work address")
    team = models.IntegerField("Department", choices=TEAMS)
    remote = models.BooleanField("Works from home", default=False)
    contract = models.FileField("Signed contract", blank=True)

    def __str__(self):
        return self.name
