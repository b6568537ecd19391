import csv

from django.contrib import admin
from django.http import HttpResponse

from tests.apps.staff.models import Employee


@admin.register(Employee)
class EmployeeAdmin(admin.ModelAdmin):
    list_display = ("name", "email", "team", "remote")
    list_filter = ("team",)
    search_fields = ("name",)
    ordering = ("id",)
    actions = ("export",)

    @admin.action(description="Export as CSV")
    def export(self, _, chosen):
        response = HttpResponse(headers={"Content-Disposition": 'attachment; filename="staff.csv"'})
        csv.writer(response).writerows(chosen.values_list("name", "email"))
        return response
