"""Draw trialtool.ico from the app's icon. Run it in the development environment, with Pillow installed."""

from PIL import ImageQt
from PySide6.QtGui import QGuiApplication, QIcon
from tools import HERE

from trialtool_resources import FOLDER

application = QGuiApplication(["make_icon", "-platform", "offscreen"])
ImageQt.fromqpixmap(QIcon(str(FOLDER / "icons/trialtool.svg")).pixmap(256)).save(HERE / "trialtool.ico")
