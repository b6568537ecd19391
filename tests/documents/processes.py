import psutil


def workers(parent):
    found = []
    for child in psutil.Process(parent).children():
        try:
            found += [child] if "bot.documents.worker" in child.cmdline() else []
        except psutil.NoSuchProcess:
            continue
    return found
