"""What a worker process does for each route that answers at once."""

from diarist import Result, assign_speakers
from diarist.audio.container import OnProgress
from diarist_service.batch import documents
from diarist_service.batch.forms import Upload
from diarist_service.batch.orders import Task, View
from diarist_service.batch.replies import Reply


def diarize(task: Task, upload: Upload, on_progress: OnProgress) -> Reply:
    result = task.diarize(upload.path, on_progress)
    return task.order.render(result, upload.name, audio_s=result.duration)


def attribute_words(task: Task, upload: Upload, on_progress: OnProgress) -> Reply:
    words = documents.words(upload)
    result = task.diarize(upload.path, on_progress)
    document = task.order.shown(result).model_dump() | {"words": assign_speakers(words, result)}
    return Reply.of_json(document, result.duration)


def export(view: View, upload: Upload, _on_progress: OnProgress) -> Reply:
    return view.render(documents.result(upload), upload.name)


def export_stored(view: View, stored: str, file_name: str, _on_progress: OnProgress) -> Reply:
    return view.render(Result.model_validate_json(stored), file_name)
