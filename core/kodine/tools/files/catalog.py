"""The tools that read and write files as text, in the order that they are listed."""

from kodine.tools.base import AnyTool
from kodine.tools.files.edit_file import EditFile
from kodine.tools.files.list_files import ListFiles
from kodine.tools.files.read_file import ReadFile
from kodine.tools.files.replace_in_files import ReplaceInFiles
from kodine.tools.files.search_files import SearchFiles
from kodine.tools.files.write_file import WriteFile

READING_TOOLS: tuple[AnyTool, ...] = (ReadFile(), ListFiles(), SearchFiles())
WRITING_TOOLS: tuple[AnyTool, ...] = (WriteFile(), EditFile(), ReplaceInFiles())
