"""SharePoint and OneDrive, as the person who asks. Imported only where a base has `sharepoint`."""
